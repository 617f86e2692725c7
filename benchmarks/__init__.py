"""lexiscope against its peers, and its error rates. Run ``make benchmark`` on an idle machine."""
