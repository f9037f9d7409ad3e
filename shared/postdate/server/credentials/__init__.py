"""Who may do what: tenants, API keys, signing secrets and receipt tokens."""
