# A part of the library's API, as its makers might describe it.
openapi: 3.1.0
info: {title: Library, version: "1"}
paths:
  /books:
    post:
      operationId: addBook
      summary: Put a book on the shelf
      requestBody: &book
        content:
          application/json:
            schema:
              required: [title, authorId]
              properties:
                id: {type: integer, readOnly: true}
                title: {type: string}
                authorId: {type: integer}
                pages: {type: integer, minimum: 1}
      responses:
        "201": {<<: *book, description: The new book}
        "422":
          description: The book is not valid
          content:
            application/json:
              schema: {properties: {message: {type: string}}}
  /genres/{genreId}:
    delete:
      operationId: dropGenre
      parameters: [{name: genreId, in: path, required: true, schema: {type: integer}}]
      responses:
        "204": {description: The genre is gone}
