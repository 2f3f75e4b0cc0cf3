"""One trial or final as a plain function: a spec goes in, progress comes out."""
