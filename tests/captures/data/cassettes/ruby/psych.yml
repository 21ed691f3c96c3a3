---
http_interactions:
- request:
    method: get
    uri: http://127.0.0.1:41777/reset
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '2'
    body:
      encoding: UTF-8
      string: "{}"
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: post
    uri: http://127.0.0.1:41777/login
    body:
      encoding: UTF-8
      string: user=ada&password=open-sesame-77
    headers:
      Content-Type:
      - application/x-www-form-urlencoded
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '36'
      Set-Cookie:
      - sid=abcdef123456; Path=/
    body:
      encoding: UTF-8
      string: '{"access_token": "tok-9f8e7d6c5b4a"}'
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: get
    uri: http://127.0.0.1:41777/trees?limit=5
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Authorization:
      - Bearer tok-9f8e7d6c5b4a
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '33'
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        W3siaWQiOiAxLCAibmFtZSI6ICJBc2ggw6kg5pyoIn1d
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: post
    uri: http://127.0.0.1:41777/trees
    body:
      encoding: UTF-8
      string: '{"name":"Oak ü"}'
    headers:
      Content-Type:
      - application/json
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 201
      message: Created
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '27'
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        eyJpZCI6IDIsICJuYW1lIjogIk9hayDDvCJ9
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: get
    uri: http://127.0.0.1:41777/trees/2
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '27'
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        eyJpZCI6IDIsICJuYW1lIjogIk9hayDDvCJ9
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: delete
    uri: http://127.0.0.1:41777/trees/2
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Depth:
      - Infinity
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 204
      message: No Content
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '0'
    body:
      encoding: UTF-8
      string: ''
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: get
    uri: http://127.0.0.1:41777/trees/2
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 404
      message: Not Found
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '17'
    body:
      encoding: UTF-8
      string: '{"error": "none"}'
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: get
    uri: http://127.0.0.1:41777/num
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - text/plain
      Content-Length:
      - '4'
    body:
      encoding: UTF-8
      string: '1.10'
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: get
    uri: http://127.0.0.1:41777/gz
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Accept-Encoding:
      - gzip
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '30'
      Content-Encoding:
      - gzip
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        H4sIAHDtM2sC/6tWqlKyUjq8UqkWANgtIQEKAAAA
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: get
    uri: http://127.0.0.1:41777/png
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - image/png
      Content-Length:
      - '10'
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        iVBORw0KGgr/AA==
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: get
    uri: http://127.0.0.1:41777/latin
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - text/plain; charset=iso-8859-1
      Content-Length:
      - '4'
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        Y2Fm6Q==
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
- request:
    method: post
    uri: http://127.0.0.1:41777/up
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        /wAB
    headers:
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      Date:
      - Tue, 29 Dec 2026 17:27:12 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '11'
    body:
      encoding: UTF-8
      string: '{"size": 3}'
    http_version:
  recorded_at: Tue, 29 Dec 2026 17:27:12 GMT
recorded_with: VCR 5.0.0
