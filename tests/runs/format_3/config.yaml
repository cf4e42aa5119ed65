equations:
  flow: hiddenflow.equations.pdes.NavierStokes
parameters: {}
infer: []
data:
  path: null
  fields: null
  columns: {}
  units:
    length: null
    time: null
    velocity: null
    pressure: null
    temperature: null
    density: null
  dt: null
  numbering: null
  pulse: null
  pixel: null
  y_axis: null
  flip_v: false
  depth: null
  steady: true
  laminar: false
  planar: null
  approximate_pressure: false
  position: {}
  time_offset: 0.0
  kind: null
  window: 0.2
  blur: null
  offset: null
  noise: null
prepare:
  crop:
    x: null
    y: null
    z: null
    t: null
  every_frame: 1
  every_node: 1
  mask: null
  polygons: []
  reject_outliers: true
instruments:
  tap:
    path: null
fluid:
  substance: null
  temperature: null
  nu: 0.1
  rho: 2.0
  alpha: null
  beta: null
  ambient: null
  heat_capacity: null
  gladstone_dale: null
  gravity:
  - 0.0
  - -9.8
geometry:
  region: data
  bounds:
    x: null
    y: null
    z: null
  walls: []
  solids: []
  axisymmetric: true
  axis: 0.0
boundaries: {}
scales:
  length: null
  velocity: null
  temperature: null
anchor:
  at: null
  T: null
model:
  layers: 2
  width: 6
  activation: sin
  init: waves
  frequency: null
train:
  max_seconds: null
  max_steps: 30
  max_epochs: null
  seed: 0
  device: cpu
  compile: auto
  progress: false
  checkpoint_seconds: 15.0
  windows: null
  diagnose: true
  method: auto
  data_weight: null
  optimizer: soap
  learning_rate: null
  schedule: decay
  batch: null
uncertainty:
  enabled: false
  max_seconds: null
export:
  enabled: false
run:
  dir: f3
  overwrite: false
given:
- instruments.tap.path=null
- case=piv
- fluid.nu=0.1
- fluid.rho=2
- export.enabled=false
- train.progress=false
- train.device=cpu
- data.steady=true
- data.window=0.2
- geometry.axisymmetric=true
- model.width=6
- model.layers=2
- train.max_steps=30
- run.dir=f3
