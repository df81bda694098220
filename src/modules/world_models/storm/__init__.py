"""MATWM's world model: STORM, applied to each agent alone, and a predictor of its teammates."""
