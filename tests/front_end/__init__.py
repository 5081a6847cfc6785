"""The test against the real front end. `tests/front_end/run` runs it, and plain `pytest` leaves it out.

`wheels` fetches and adapts the releases of `versions.txt`. `host` loads one in place of an NPU, and `compile_models`
puts each of `models` through it. `test_folders` then runs the commands on what was written.
"""
