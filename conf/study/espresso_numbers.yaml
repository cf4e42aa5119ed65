# @package _global_
defaults: [data/cup, _self_]
about: The same temperatures under other Reynolds and Richardson numbers, with Pe = 0.73 Re. The truth has 430 and 9.8.
grid:
  Re: {"100": {Re: 100}, "430": {Re: 430}}
  Ri: {"1": {Ri: 1}, "2.5": {Ri: 2.5}, "7.5": {Ri: 7.5}, "9.9": {Ri: 9.9}}
columns: [peak v, p range, velocity %, pressure %]
figures: [maps, profiles]
