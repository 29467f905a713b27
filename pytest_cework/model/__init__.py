"""An executable model of the contract, and the means to hold a controller to it."""
