"""Table files of every kind, whatever they hold."""
