"""Small pieces that every layer uses: errors, progress, result display and safe writing."""
