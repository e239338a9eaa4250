"""Statistics on counts: corrected CTRs, heterogeneity and off-policy evaluation."""
