# Everything that ./run installs, for the demo, the tests and the benchmarks.
name: geohawk
channels:
  - conda-forge
dependencies:
  - python=3.12
  - qgis=3.44
  # Without these two named, qgis_process and GDAL fail to load.
  - libopenblas
  - sqlite>=3.50
  - gdal
  - numpy
  - scipy
  - pandas
  - pyproj
  - charset-normalizer
  - scikit-learn
  - matplotlib-base
  - pillow
  - jinja2
  - packaging
  - pytorch-cpu
  - pip
  - pip:
      - bandit
      - build
      - flake8
      - flake8-qgis
      - hypothesis
      - mypy
      - pykrige  # The peer in tests and benchmarks.
      - pytest
      - pytest-qgis
      - qgis-stubs
      - ruff
