openapi: 3.1.0
info: {title: Files, version: "1"}
paths:
  /files:
    options: {operationId: options, summary: Say what can be done.}
    get: {operationId: list, deprecated: true}
    head: {operationId: count, description: "Count the files.\n\nDeprecated."}
    post:
      operationId: upload
      summary: Upload a file.
      requestBody:
        content:
          multipart/form-data:
            schema:
              oneOf:
                - {type: object, required: [file], properties: {file: {type: string, format: binary, description: The file.}}}
                - {type: object, required: [link], properties: {link: {type: string}}}
            encoding: {file: {contentType: image/png}}
    put:
      operationId: import
      summary: Import files.
      requestBody:
        content:
          application/xml: {schema: {type: object, description: A list., xml: {name: files}, properties: {name: {type: string}}}}
          application/octet-stream: {schema: {type: string, format: binary}}
  /jobs:
    post:
      operationId: start
      summary: Start a job.
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
    put:
      operationId: plan
      summary: Plan a job.
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {at: {type: object, properties: {hour: {type: integer}}}}}
  /teams/{team}/files/{id}:
    patch:
      operationId: rename
      summary: Rename a file.
      parameters: [{name: team, in: path, schema: {type: string}}, {name: id, in: path, schema: {type: string}}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                to: {type: object, required: [name], properties: {name: {type: string, description: The new name.}, folder: {type: string}}}
