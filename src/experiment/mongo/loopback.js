// Loaded before Omniboard, which would listen on every interface and lets any visitor delete runs.
const net = require("net");
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, onListening) {
  return listen.call(this, Number(port), "127.0.0.1", onListening);
};
