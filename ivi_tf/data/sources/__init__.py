"""Making a data set, a module for each kind of source."""
