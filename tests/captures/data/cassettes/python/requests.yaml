interactions:
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://127.0.0.1:41777/reset
  response:
    body:
      string: '{}'
    headers:
      Content-Length:
      - '2'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
- request:
    body: user=ada&password=open-sesame-77
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      Content-Length:
      - '32'
      Content-Type:
      - application/x-www-form-urlencoded
      User-Agent:
      - python-requests/2.34.2
    method: POST
    uri: http://127.0.0.1:41777/login
  response:
    body:
      string: '{"access_token": "tok-9f8e7d6c5b4a"}'
    headers:
      Content-Length:
      - '36'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Set-Cookie:
      - sid=abcdef123456; Path=/
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Authorization:
      - Bearer tok-9f8e7d6c5b4a
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://127.0.0.1:41777/trees?limit=5
  response:
    body:
      string: "[{\"id\": 1, \"name\": \"Ash \xE9 \u6728\"}]"
    headers:
      Content-Length:
      - '33'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
- request:
    body: '{"name": "Oak \u00fc"}'
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      Content-Length:
      - '22'
      Content-Type:
      - application/json
      User-Agent:
      - python-requests/2.34.2
    method: POST
    uri: http://127.0.0.1:41777/trees
  response:
    body:
      string: "{\"id\": 2, \"name\": \"Oak \xFC\"}"
    headers:
      Content-Length:
      - '27'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 201
      message: Created
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://127.0.0.1:41777/trees/2
  response:
    body:
      string: "{\"id\": 2, \"name\": \"Oak \xFC\"}"
    headers:
      Content-Length:
      - '27'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      Content-Length:
      - '0'
      User-Agent:
      - python-requests/2.34.2
    method: DELETE
    uri: http://127.0.0.1:41777/trees/2
  response:
    body:
      string: ''
    headers:
      Content-Length:
      - '0'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 204
      message: No Content
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://127.0.0.1:41777/trees/2
  response:
    body:
      string: '{"error": "none"}'
    headers:
      Content-Length:
      - '17'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 404
      message: Not Found
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://127.0.0.1:41777/num
  response:
    body:
      string: '1.10'
    headers:
      Content-Length:
      - '4'
      Content-Type:
      - text/plain
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://127.0.0.1:41777/gz
  response:
    body:
      string: "{\"z\":\"\xE9\"}"
    headers:
      Content-Encoding:
      - gzip
      Content-Length:
      - '30'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://127.0.0.1:41777/png
  response:
    body:
      string: !!binary |
        iVBORw0KGgr/AA==
    headers:
      Content-Length:
      - '10'
      Content-Type:
      - image/png
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://127.0.0.1:41777/latin
  response:
    body:
      string: !!binary |
        Y2Fm6Q==
    headers:
      Content-Length:
      - '4'
      Content-Type:
      - text/plain; charset=iso-8859-1
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
- request:
    body: !!binary |
      /wAB
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate
      Connection:
      - keep-alive
      Content-Length:
      - '3'
      User-Agent:
      - python-requests/2.34.2
    method: POST
    uri: http://127.0.0.1:41777/up
  response:
    body:
      string: '{"size": 3}'
    headers:
      Content-Length:
      - '11'
      Content-Type:
      - application/json
      Date:
      - Tue, 29 Dec 2026 17:27:08 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
    status:
      code: 200
      message: OK
version: 1
