s/Zebra Ltd/a client/g
