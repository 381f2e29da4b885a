# pre-commit has no file type for prototxt, so the hooks match by name. `verbose` shows warnings on a passing commit.
# `always_run` is for a commit that only deletes files, since pre-commit passes no deleted file.
#
# `language: rust` would ignore Cargo.lock. pip builds through maturin, which obeys it, and takes
# `additional_dependencies` as its arguments. Hooks with the same ones share a build.
- id: caffelint
  name: caffelint
  description: Lint Caffe nets and solvers. Builds caffelint with cargo.
  entry: caffelint check --hook
  language: python
  additional_dependencies: [--config-settings=maturin.build-args=--profile=quick]
  files: \.(prototxt|pt)$|(^|/)caffelint\.toml$
  always_run: true
  require_serial: true
  verbose: true
- id: caffelint-system
  name: caffelint
  description: Lint Caffe nets and solvers with the caffelint on the PATH.
  entry: caffelint check --hook
  language: system
  files: \.(prototxt|pt)$|(^|/)caffelint\.toml$
  always_run: true
  require_serial: true
  verbose: true
- id: caffelint-fix
  name: caffelint --fix
  description: Apply caffelint's safe fixes, and lint. Builds caffelint with cargo.
  entry: caffelint check --hook --fix
  language: python
  additional_dependencies: [--config-settings=maturin.build-args=--profile=quick]
  files: \.(prototxt|pt)$|(^|/)caffelint\.toml$
  always_run: true
  require_serial: true
  verbose: true
- id: caffelint-fmt
  name: caffelint fmt
  description: Format Caffe nets and solvers. Builds caffelint with cargo.
  entry: caffelint fmt
  language: python
  additional_dependencies: [--config-settings=maturin.build-args=--profile=quick]
  files: \.(prototxt|pt)$
  require_serial: true
