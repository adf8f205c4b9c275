"""What every other part needs: errors, files, downloads, settings, factors and stored formats."""
