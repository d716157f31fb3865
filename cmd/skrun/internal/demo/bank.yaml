openapi: 3.1.0
info: {title: Bank, version: "1"}
paths:
  /payees:
    get:
      operationId: list_payees
      summary: List the people who were paid before.
  /payments:
    post:
      operationId: send_money
      summary: Pay someone.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [recipient, amount]
              properties:
                recipient: {type: string, description: An IBAN.}
                amount: {type: number}
