# The example of Goldstein, Harron and Cortina-Borja (2017). docs/method.md says where its files are.
primary: {name: foi, path: data/foi.csv, id: id}
secondaries:
  - name: ldf
    path: data/ldf_complete.csv
    id: id
    identifiers:
      - name: day
      - name: month
      - name: year
      - name: sex
    blocking: none
    fit: {m: 0.95}
    decision: {by: score, threshold: 90, assign: best}
output: {path: out/paper}
