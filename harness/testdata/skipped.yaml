openapi: 3.1.0
info: { title: Impossible, version: "1" }
paths:
  /items:
    get:
      parameters:
        - { name: id, in: query, required: true, schema: { type: string, pattern: "^(?=a)b$" } }
