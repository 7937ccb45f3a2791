# A funnel: identifiers in order of trust. Entities that share one are joined, unless the result
# would hold more values of a branch further up than that branch's limit, which is 1 by default.
branches:
  # The ids that an earlier run, or another tool, merged into an entity.
  - {id: referents, fields: [referents], limit: 1000000}

  # `nameKey` is an entity's first name, without case and punctuation. It links nothing, but an
  # identifier that comes with this many names is junk.
  - {id: names, fields: [nameKey], link: false, limit: 50}
  - {id: lei, fields: [leiCode]}
  - {id: wikidata, fields: [wikidataId]}
  - {id: ogrn, fields: [ogrnCode]}
  - {id: usc, fields: [uscCode]}
  - {id: uei, fields: [uniqueEntityId]}
  - {id: permid, fields: [permId]}
  - {id: bvd, fields: [bvdId]}
  - {id: duns, fields: [dunsCode]}
  - {id: npi, fields: [npiCode]}
  - {id: imo, fields: [imoNumber]}
  - {id: isin, fields: [isin]}
  - {id: iban, fields: [iban]}

  # Weaker identifiers, each with its scope.
  - {id: few_names, fields: [nameKey], link: false, limit: 5}
  - {id: inn, fields: [innCode]}
  - {id: registration, fields: [registrationNumber, jurisdiction]}
  - {id: tax, fields: [taxNumber, jurisdiction]}
  - {id: passport, fields: [passportNumber, nationality]}
