"""The drivers of the training stages. Each starts from the monitor's best weights."""
