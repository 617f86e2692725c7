"""lexiscope against its peers, on simulated data. Run ``make benchmark`` on an idle machine."""
