"""Files and frames in, typed and linked tables out."""
