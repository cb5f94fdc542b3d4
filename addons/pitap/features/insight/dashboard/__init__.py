"""`pitap top`. Only that command imports this, and with it Textual."""
