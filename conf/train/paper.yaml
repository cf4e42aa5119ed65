# What both papers' recipes share. Neither states a learning rate or a batch size, so those are assumed.
defaults: [default, _self_]
method: plain
data_weight: 1
optimizer: adam
learning_rate: 1.0e-3
batch: 2048
