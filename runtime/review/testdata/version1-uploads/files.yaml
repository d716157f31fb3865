openapi: 3.0.3
info: {title: Files, version: "1"}
paths:
  /files:
    post:
      operationId: upload
      summary: Upload a file.
      requestBody:
        content:
          multipart/form-data: {schema: &form {properties: {file: {type: string, format: binary}}}}
          application/json: {schema: *form}
    put:
      operationId: unpack
      summary: Unpack an archive.
      requestBody:
        content:
          application/x-tar: {schema: &bytes {type: string, format: binary, description: <p>The archive.</p>}}
          application/octet-stream: {schema: *bytes}
  /files/?*path:
    get:
      operationId: download
      summary: Download a file.
      parameters:
        - {name: path, in: query, required: true, schema: {type: string, pattern: '^[\w-.\/\_]+$'}}
        - {name: as, in: query, schema: {type: string, enum: [text, bytes, text]}}
