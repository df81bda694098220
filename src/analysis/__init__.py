"""Reading runs, statistics, figures and battle pictures."""
