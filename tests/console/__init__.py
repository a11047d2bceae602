"""A package, so that the browser is closed before other tests need this thread for an event loop."""
