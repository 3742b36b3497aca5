"""From one row of counts to one credal set."""
