"""Reading whole stages."""
