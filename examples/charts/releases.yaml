# The second wave starts only when the job in the first has finished.
apiVersion: v1
releases:
  - name: greeter-setup
    chart: ./greeter
    values: [values/setup.yaml]
  - name: greeter
    chart: ./greeter
    values: [values/web.yaml]
    wave: 1
