"""The terms of the loss. Each draws its own batches on the device."""
