# A survey linked to two registers. Every key is explained in docs/config.md.
primary: {name: survey, path: data/survey.csv, id: person_id}

secondaries:
  - name: tax
    path: data/tax.parquet
    id: record_id
    identifiers:
      - {name: first_name, kind: name}
      - {name: surname, kind: name}
      - {name: dob, kind: date, secondary_column: birth_date}
      - {name: postcode, kind: postcode}
      - {name: sex, kind: sex}
    transfer: [income]
    limits: {min_link_rate: 0.5}

  - name: hospital
    path: data/hospital.csv
    id: patient_id
    identifiers:
      - {name: surname, compare: jaro_winkler, levels: [0.8, 0.92], missing: [UNKNOWN]}
      - {name: dob, kind: date}
      - {name: postcode, kind: postcode}
      - {name: sex, kind: sex}
    blocking: [[dob], [postcode], ["surname:phonetic", "dob:year"]]
    decision: {threshold: 0.9, review: 0.5}
    transfer: {admissions: hospital_admissions}

output: {path: out/survey}
