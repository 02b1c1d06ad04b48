# Binder reads only this folder. These are the versions in ../environment.yml; postBuild adds the rest.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch-cpu=2.10.0
  - torchvision=0.25.0=cpu*
  - pip
