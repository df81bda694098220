# It differs from mact_paper_small as marie does from mact_paper.
extends: mact_paper_small # every other value
name: marie_small # names the results folder
banner: MARIE's architecture, scaled down for a CPU. # printed first
cpc_coef: 0 # no AC-CPC
use_ce_for_reward: True # two-hot rewards
