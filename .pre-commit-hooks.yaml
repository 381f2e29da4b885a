# pre-commit has no file type for prototxt, so the hooks match by name. `verbose` shows warnings on a passing commit.
- id: caffelint
  name: caffelint
  description: Lint Caffe nets and solvers. Builds caffelint with cargo.
  entry: caffelint check
  language: rust
  files: \.(prototxt|pt)$
  require_serial: true
  verbose: true
- id: caffelint-system
  name: caffelint
  description: Lint Caffe nets and solvers with the caffelint on the PATH.
  entry: caffelint check
  language: system
  files: \.(prototxt|pt)$
  require_serial: true
  verbose: true
- id: caffelint-fix
  name: caffelint --fix
  description: Apply caffelint's safe fixes, and lint. Builds caffelint with cargo.
  entry: caffelint check --fix
  language: rust
  files: \.(prototxt|pt)$
  require_serial: true
  verbose: true
- id: caffelint-fmt
  name: caffelint fmt
  description: Format Caffe nets and solvers. Builds caffelint with cargo.
  entry: caffelint fmt
  language: rust
  files: \.(prototxt|pt)$
  require_serial: true
