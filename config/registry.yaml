index: ""  # a folder, an http(s) URL, or git+URL. If empty, the index of what is built in
