# MACT's predecessor, as far as the MACT paper tells the two apart.
extends: mact_paper # every other value
name: marie # names the results folder
banner: MARIE's architecture at MACT's published size, not its own. It is meant for a GPU. # printed first
cpc_coef: 0 # no AC-CPC
use_ce_for_reward: True # two-hot rewards
