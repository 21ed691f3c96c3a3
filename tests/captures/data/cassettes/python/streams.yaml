interactions:
- request:
    body: !!python/object/new:_io.BytesIO
      state: !!python/tuple
      - !!binary |
        ZmlsZQ==
      - 0
      - null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      Content-Length:
      - '4'
      User-Agent:
      - python-requests/2.34.2
    method: POST
    uri: http://127.0.0.1:41777/up
  response:
    body:
      string: '{"size": 4}'
    headers:
      Content-Length:
      - '11'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:11 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
- request:
    body: !!python/object/apply:builtins.iter
      args:
      - - !!binary |
          YQ==
        - !!binary |
          Yg==
      state: 0
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      Transfer-Encoding:
      - chunked
      User-Agent:
      - python-requests/2.34.2
    method: POST
    uri: http://127.0.0.1:41777/up
  response:
    body:
      string: '{"size": 2}'
    headers:
      Content-Length:
      - '11'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:11 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
- request:
    body: !!binary |
      LS05NmU1NWM2ZTU5YjNjMzdkZjNjZDFlZjk0NTU5Mjk0YQ0KQ29udGVudC1EaXNwb3NpdGlvbjog
      Zm9ybS1kYXRhOyBuYW1lPSJwYXNzd29yZCINCg0Kb3Blbi1zZXNhbWUtNzcNCi0tOTZlNTVjNmU1
      OWIzYzM3ZGYzY2QxZWY5NDU1OTI5NGENCkNvbnRlbnQtRGlzcG9zaXRpb246IGZvcm0tZGF0YTsg
      bmFtZT0iZiI7IGZpbGVuYW1lPSJhLmJpbiINCg0K/wANCi0tOTZlNTVjNmU1OWIzYzM3ZGYzY2Qx
      ZWY5NDU1OTI5NGEtLQ0K
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      Content-Length:
      - '243'
      Content-Type:
      - multipart/form-data; boundary=96e55c6e59b3c37df3cd1ef94559294a
      User-Agent:
      - python-requests/2.34.2
    method: POST
    uri: http://127.0.0.1:41777/up
  response:
    body:
      string: '{"size": 243}'
    headers:
      Content-Length:
      - '13'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:11 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
version: 1
