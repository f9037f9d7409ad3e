AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Postdate. POST this payload to this URL at this time.

Parameters:
  HorizonMinutes:
    Type: Number
    Default: 30
    MinValue: 5
    MaxValue: 720
    Description: Deliveries due within this have a timer. The sweep can be down almost this long before any is late.
  RetentionDays:
    Type: Number
    Default: 30
    MinValue: 1
    MaxValue: 3650
    Description: How long delivered and cancelled records, and so their ids, are kept.
  MaxConcurrency:
    Type: Number
    Default: 50
    MinValue: 2
    MaxValue: 1000
    Description: The most consumers at once. Each sends up to 10 webhooks at a time.
  Shards:
    Type: Number
    Default: 8
    MinValue: 8
    MaxValue: 64
    Description: Partitions in each lane of the index. More raise the write ceiling, and the cost of a list.
  AllowedNetworks:
    Type: String
    Default: ""
    Description: Comma-separated CIDR blocks that may be sent to besides public addresses.
  AllowHttp:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether http URLs are accepted besides https.
  FairQueuing:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether timers carry a MessageGroupId, so that one receiver's backlog does not delay the others.

Globals:
  Function:
    Runtime: python3.13
    Architectures: [arm64]
    CodeUri: .
    MemorySize: 512
    Environment:
      Variables:
        STACK_NAME: !Ref AWS::StackName
        TABLE_NAME: !Ref Table
        QUEUE_URL: !Ref TimerQueue
        HORIZON_MINUTES: !Ref HorizonMinutes
        RETENTION_DAYS: !Ref RetentionDays
        SHARDS: !Ref Shards
        FAIR_QUEUING: !Ref FairQueuing
        ALLOWED_NETWORKS: !Ref AllowedNetworks
        ALLOW_HTTP: !Ref AllowHttp

Resources:
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: expiry, Enabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: lane, AttributeType: S }
        - { AttributeName: lane_at, AttributeType: S }
        - { AttributeName: tag, AttributeType: S }
        - { AttributeName: tag_at, AttributeType: S }
        - { AttributeName: held_by, AttributeType: S }
        - { AttributeName: held_at, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: lanes
          KeySchema:
            - { AttributeName: lane, KeyType: HASH }
            - { AttributeName: lane_at, KeyType: RANGE }
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [hint, repairs, repair_after] }
        - IndexName: tags
          KeySchema:
            - { AttributeName: tag, KeyType: HASH }
            - { AttributeName: tag_at, KeyType: RANGE }
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [hint] }
        - IndexName: waiting
          KeySchema:
            - { AttributeName: held_by, KeyType: HASH }
            - { AttributeName: held_at, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }

  TimerQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 90
      MessageRetentionPeriod: 345600
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt TimerDeadLetterQueue.Arn
        maxReceiveCount: 5

  TimerDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  # Editing GenerateSecretString makes a new value, which would change every signing secret.
  MasterSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: Postdate derives signing secrets and receipt tokens from this. Never change or rotate it.
      GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }

  RootKeySecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: The root API key of Postdate.
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  HttpApi:
    Type: AWS::Serverless::HttpApi

  ApiFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: postdate_api.handler.handler
      Timeout: 29
      Environment:
        Variables:
          MASTER_SECRET_ID: !Ref MasterSecret
          ROOT_KEY_SECRET_ID: !Ref RootKeySecret
      Events:
        Requests:
          Type: HttpApi
          Properties:
            ApiId: !Ref HttpApi

  DeliverFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: postdate_deliver.handler.handler
      Timeout: 60
      # A timer re-queues itself. Without this, AWS cuts the chain after about 16 hops.
      RecursiveLoop: Allow
      Environment:
        Variables:
          MASTER_SECRET_ID: !Ref MasterSecret
          API_URL: !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
      Events:
        Timers:
          Type: SQS
          Properties:
            Queue: !GetAtt TimerQueue.Arn
            BatchSize: 10
            MaximumBatchingWindowInSeconds: 0
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig:
              MaximumConcurrency: !Ref MaxConcurrency

  SweepFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: postdate_sweep.handler.handler
      Timeout: 55
      Events:
        EachMinute:
          Type: ScheduleV2
          Properties:
            ScheduleExpression: rate(1 minute)
            OmitName: true

Outputs:
  ApiUrl:
    Description: The value for POSTDATE_URL.
    Value: !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  RootKeySecretArn:
    Description: The secret that holds the value for POSTDATE_API_KEY.
    Value: !Ref RootKeySecret
