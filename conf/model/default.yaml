layers: null
width: null
activation: sin
init: waves
frequency: null
