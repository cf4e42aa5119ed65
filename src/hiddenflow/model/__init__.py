"""The neural field, and the derivatives that it carries forward."""
