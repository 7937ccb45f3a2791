company_register:
  query:
    csv_url: directors.csv
    entities:
      company:
        schema: Company
        key_literal: company
        key: company_no
        properties:
          name: {column: company}
          registrationNumber: {column: company_no}
      person:
        schema: Person
        key_literal: person
        key: person_no
        properties:
          name: {column: person}
          birthDate: {column: born, format: "%d.%m.%Y"}
          nationality: {column: country}
      seat:
        schema: Directorship
        key_literal: seat
        keys: [company_no, person_no]
        properties:
          director: {entity: person}
          organization: {entity: company}
          role: {column: role}
