"""The member of a credal network whose joint distribution has the most entropy."""
