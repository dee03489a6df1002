"""Tables as plant systems and spreadsheets export them."""
