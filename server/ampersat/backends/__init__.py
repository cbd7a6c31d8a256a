"""Puts every kind of model behind one streaming interface.

`client` is the way in, and `interface` defines the requests and events. A request passes from `streaming` to
`embedded`, or to one of the `formats` and then `http`. `models` finds out each model's window, abilities and price.
"""
