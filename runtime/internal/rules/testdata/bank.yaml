openapi: 3.1.0
info: {title: Bank, version: "1"}
paths:
  /payees:
    get:
      operationId: list_payees
      parameters:
        - {name: limit, in: query, schema: {type: integer}}
      responses: {200: {description: The payees.}}
  /transactions:
    get:
      operationId: list_transactions
      responses: {200: {description: The transactions.}}
  /quotes:
    get:
      operationId: get_quote
      parameters:
        - {name: account, in: query, schema: {type: string}}
        - {name: amount, in: query, schema: {type: number}}
        - {name: options, in: query, schema: {type: object}}
      responses: {200: {description: A quote.}}
  /payments:
    post:
      operationId: send_money
      requestBody:
        required: true
        content:
          application/json:
            schema: &payment
              type: object
              required: [recipient]
              properties:
                recipient: {type: string, maxLength: 60, description: Who is paid.}
                amount: {type: [number, string]}
                fee: {type: number}
                subject: {type: string}
                copies: {type: [array, "null"], items: {type: [string, integer]}}
                parts:
                  type: [array, "null"]
                  items:
                    type: object
                    properties: {to: {type: string}, amount: {type: number}}
          application/x-www-form-urlencoded:
            schema: *payment
      responses: {200: {description: The payment.}}
