defaults: [paper, _self_]
schedule: thirds
max_epochs: 10000  # assumed
