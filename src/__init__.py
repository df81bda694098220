"""MACT: a multi-agent transformer world model, in a pymarl-style host."""

import warnings

# Sacred's own import, which nobody here can act on; setuptools is capped so that it works.
warnings.filterwarnings("ignore", "pkg_resources is deprecated", module="sacred")
