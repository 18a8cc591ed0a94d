"""What every layer uses: settings, file locks, and text on its way in from files and out to a terminal."""
